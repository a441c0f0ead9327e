/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands of pvctl. Each works like main() and returns the exit status. */
#pragma once

int pvctl_audit(int argc, char **argv);
int pvctl_check(int argc, char **argv);
int pvctl_delegate(int argc, char **argv);
int pvctl_demo(int argc, char **argv);
int pvctl_drain(int argc, char **argv);
int pvctl_keygen(int argc, char **argv);
int pvctl_lab(int argc, char **argv);
int pvctl_locate(int argc, char **argv);
int pvctl_protocols(int argc, char **argv);
int pvctl_provision(int argc, char **argv);
int pvctl_report(int argc, char **argv);
int pvctl_stats(int argc, char **argv);
int pvctl_status(int argc, char **argv);
int pvctl_trace(int argc, char **argv);
int pvctl_reload(int argc, char **argv);
int pvctl_inspect(int argc, char **argv);
