// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// A dependency with a parameter.
#include <linux/module.h>

int kbase_level;
module_param_named(level, kbase_level, int, 0444);
EXPORT_SYMBOL_GPL(kbase_level);

MODULE_DESCRIPTION("Test module");
MODULE_LICENSE("GPL");
