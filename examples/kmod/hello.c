// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// The smallest useful module: it has one parameter, readable under /sys/module/hello/parameters.
#include <linux/module.h>

static char *greeting = "hello";
module_param(greeting, charp, 0444);
MODULE_PARM_DESC(greeting, "What to write to the kernel log");

static int __init hello_init(void)
{
	pr_info("hello: %s\n", greeting);
	return 0;
}

static void __exit hello_exit(void)
{
	pr_info("hello: goodbye\n");
}

module_init(hello_init);
module_exit(hello_exit);
MODULE_DESCRIPTION("Example module of kernel-modules");
MODULE_LICENSE("GPL");
