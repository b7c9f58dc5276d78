// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// Links against the kernel's own module crc-itu-t.
#include <linux/crc-itu-t.h>
#include <linux/module.h>

static int __init kintree_init(void)
{
	pr_info("kintree: %x\n", crc_itu_t(0, "x", 1));
	return 0;
}

static void __exit kintree_exit(void)
{
}

module_init(kintree_init);
module_exit(kintree_exit);
MODULE_DESCRIPTION("Test module");
MODULE_LICENSE("GPL");
