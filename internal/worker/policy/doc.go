// Package policy applies the KernelModulePolicies of one node, and reports how the node differs from each.
//
// The worker runs an Enforcer every few seconds. A run first changes the node as the enforced policies ask, and then
// inspects it for every policy. So a report describes what is in the kernel, and an audit is the same inspection.
package policy
