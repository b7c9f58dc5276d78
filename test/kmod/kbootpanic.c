// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// Takes the kernel down only if the parameter "when" says so. A test can load it now, and make it panic in later
// boots with kbootpanic.when=1 or kbootpanic.when=2 on the kernel's command line.
#include <linux/jiffies.h>
#include <linux/module.h>
#include <linux/timer.h>

enum { NEVER, IN_INIT, AFTER_LOAD };

static int when = NEVER;
module_param(when, int, 0444);
MODULE_PARM_DESC(when, "When to panic: 0 never, 1 in the init function, 2 three seconds after the load");

static void panic_late(struct timer_list *unused)
{
	panic("kbootpanic was loaded three seconds ago");
}

static DEFINE_TIMER(timer, panic_late);

static int __init kbootpanic_init(void)
{
	if (when < NEVER || when > AFTER_LOAD)
		return -EINVAL;
	if (when == IN_INIT)
		panic("kbootpanic is being loaded");
	if (when == AFTER_LOAD)
		mod_timer(&timer, jiffies + 3 * HZ);
	pr_info("kbootpanic: loaded with when=%d\n", when);
	return 0;
}

static void __exit kbootpanic_exit(void)
{
	timer_delete_sync(&timer);
}

module_init(kbootpanic_init);
module_exit(kbootpanic_exit);
MODULE_DESCRIPTION("Test module");
MODULE_LICENSE("GPL");
