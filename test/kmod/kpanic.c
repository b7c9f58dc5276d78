// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// Takes the kernel down.
#include <linux/module.h>

static int __init kpanic_init(void)
{
	panic("kpanic was loaded");
	return 0;
}

static void __exit kpanic_exit(void)
{
}

module_init(kpanic_init);
module_exit(kpanic_exit);
MODULE_DESCRIPTION("Test module");
MODULE_LICENSE("GPL");
