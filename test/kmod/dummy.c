// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// Has the name of one of the kernel's own modules.
#include <linux/module.h>

static int __init dummy_init(void)
{
	return 0;
}

static void __exit dummy_exit(void)
{
}

module_init(dummy_init);
module_exit(dummy_exit);
MODULE_DESCRIPTION("Test module");
MODULE_LICENSE("GPL");
