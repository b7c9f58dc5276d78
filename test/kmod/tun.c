// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// Has the name of one of the kernel's own modules.
#include <linux/module.h>

static int __init tun_init(void)
{
	return 0;
}

static void __exit tun_exit(void)
{
}

module_init(tun_init);
module_exit(tun_exit);
MODULE_DESCRIPTION("Test module");
MODULE_LICENSE("GPL");
