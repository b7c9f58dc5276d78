// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// Starts only if the kernel finds its firmware, and logs it.
#include <linux/firmware.h>
#include <linux/module.h>
#include <linux/platform_device.h>

static int __init kfirmware_init(void)
{
	struct device *device = root_device_register("kfirmware");
	const struct firmware *firmware;
	int error;

	if (IS_ERR(device))
		return PTR_ERR(device);
	error = request_firmware_direct(&firmware, "acme/blob.bin", device);
	if (!error) {
		pr_info("kfirmware: read %.*s\n", (int)firmware->size, firmware->data);
		release_firmware(firmware);
	}
	root_device_unregister(device);
	return error;
}

static void __exit kfirmware_exit(void)
{
}

module_init(kfirmware_init);
module_exit(kfirmware_exit);
MODULE_DESCRIPTION("Test module");
MODULE_LICENSE("GPL");
