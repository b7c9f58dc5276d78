// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// Links against kbase.
#include <linux/module.h>

extern int kbase_level;

static int __init ktop_init(void)
{
	pr_info("ktop: level %d\n", kbase_level);
	return 0;
}

static void __exit ktop_exit(void)
{
}

module_init(ktop_init);
module_exit(ktop_exit);
MODULE_DESCRIPTION("Test module");
MODULE_LICENSE("GPL");
