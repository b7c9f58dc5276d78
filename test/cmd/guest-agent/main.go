// Command guest-agent runs inside a QEMU guest. "serve ADDRESS" runs shell commands for the test,
// "forward ADDRESS TARGET" passes connections on, and "pause" is the program of a pod's sandbox.
// "open-cipher" opens a socket of the kernel's cryptography as the user nobody, for which the kernel needs a module.
package main

import (
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kernelmodules/kernel-modules/test/forward"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == "open-cipher" {
		requireGuest()
		if err := openCipher(); err != nil {
			log.Fatal(err)
		}
		return
	}
	if len(os.Args) == 4 && os.Args[1] == "forward" {
		listener, err := net.Listen("tcp", os.Args[2])
		if err != nil {
			log.Fatal(err)
		}
		log.Fatal(forward.Serve(listener, os.Args[3]))
	}
	if len(os.Args) != 3 || os.Args[1] != "serve" {
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
		<-stop
		return
	}
	requireGuest()
	server := &http.Server{Addr: os.Args[2], Handler: http.HandlerFunc(execute), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func requireGuest() {
	if name, _ := os.Hostname(); name != "qemu" {
		log.Fatal("this serves a root shell or loads a kernel module, and runs only in a test guest")
	}
}

func openCipher() error {
	const nobody = 65534
	if err := syscall.Setuid(nobody); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_ALG, unix.SOCK_SEQPACKET, 0)
	if err != nil {
		return err
	}
	return unix.Bind(socket, &unix.SockaddrALG{Type: "aead", Name: "gcm(aes)"})
}

func execute(w http.ResponseWriter, r *http.Request) {
	cmd := exec.CommandContext(r.Context(), "/bin/sh", "-ec", r.URL.Query().Get("script"))
	cmd.Stdin = r.Body
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.WriteHeader(http.StatusInternalServerError)
		output = append(output, err.Error()...)
	}
	_, _ = w.Write(output)
}
