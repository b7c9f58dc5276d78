package policy

import (
	"context"
	"maps"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// These limits keep a report small, however long the policy is.
const (
	maxMessagesPerReason = 5
	maxAbsentNames       = 10
	maxMessageLength     = 1000
)

// report inspects the node for one policy. runErr is set if the run could not do its work.
func (r *run) report(ctx context.Context, p *v1beta1.NodePolicy, runErr error) v1beta1.PolicyReport {
	report := v1beta1.PolicyReport{Name: p.Name, ID: p.ID}
	if runErr != nil {
		report.Findings = byReason([]error{runErr})
		return report
	}
	findings, absent := r.inspectDenials(p)
	if !p.Audit && len(p.Load) > 0 {
		findings = append(findings, r.loadErr)
	}
	for _, entry := range p.Load {
		l := loadOf(p.Name, entry)
		found := r.inspectLoad(ctx, l)
		if l.isOptional && len(found) == 1 && statusmsg.ReasonOf(found[0], "") == v1beta1.ReasonAbsent {
			absent = append(absent, l.name)
		} else {
			findings = append(findings, found...)
		}
	}
	report.Findings = byReason(findings)
	if len(absent) > 0 {
		report.Notice = "the node's kernel does not have " + statusmsg.JoinFirst(absent, maxAbsentNames, ", ")
	}
	return report
}

// inspectDenials also returns the denied modules that the node does not have, because a name may be misspelled.
func (r *run) inspectDenials(p *v1beta1.NodePolicy) (findings []error, absent []string) {
	if !p.Audit && len(p.Deny) > 0 {
		findings = append(findings, r.denyErr)
	}
	for _, written := range p.Deny {
		name := modprobe.Canonical(written)
		findings = append(findings, r.inspectDenied(name, !p.Audit))
		if r.origin[name] == kernel.Absent && !r.isResident(name) {
			absent = append(absent, name)
		}
	}
	return findings, absent
}

// byReason returns one finding for each reason that the errors have. It leaves out those that are nil.
func byReason(errs []error) []v1beta1.PolicyFinding {
	messages := map[string][]string{}
	for _, err := range errs {
		if err == nil {
			continue
		}
		if reason := statusmsg.ReasonOf(err, v1beta1.ReasonHostError); !slices.Contains(messages[reason], err.Error()) {
			messages[reason] = append(messages[reason], err.Error())
		}
	}
	var findings []v1beta1.PolicyFinding
	for _, reason := range slices.Sorted(maps.Keys(messages)) {
		message := statusmsg.Clip(statusmsg.JoinFirst(messages[reason], maxMessagesPerReason, "; "), maxMessageLength)
		findings = append(findings, v1beta1.PolicyFinding{Reason: reason, Message: message})
	}
	return findings
}
