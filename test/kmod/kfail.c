// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// Fails to start.
#include <linux/module.h>

static int __init kfail_init(void)
{
	pr_err("kfail: no such hardware\n");
	return -ENODEV;
}

static void __exit kfail_exit(void)
{
}

module_init(kfail_init);
module_exit(kfail_exit);
MODULE_DESCRIPTION("Test module");
MODULE_LICENSE("GPL");
