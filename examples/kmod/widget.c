// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
// A device, /dev/widget, that says its name when it is read. While it is open, the module cannot be unloaded.
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

static ssize_t widget_read(struct file *file, char __user *buffer, size_t size, loff_t *offset)
{
	static const char text[] = "widget\n";

	return simple_read_from_buffer(buffer, size, offset, text, sizeof(text) - 1);
}

static const struct file_operations widget_operations = {
	.owner = THIS_MODULE,
	.read = widget_read,
};

static struct miscdevice widget = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "widget",
	.mode = 0444,
	.fops = &widget_operations,
};

module_misc_device(widget);
MODULE_DESCRIPTION("Example device of kernel-modules");
MODULE_LICENSE("GPL");
