/* SPDX-License-Identifier: GPL-2.0 */
/* pfm's commands. Each is called like main(), and returns the exit status. */
#ifndef PFM_COMMANDS_H
#define PFM_COMMANDS_H

int cmd_stat(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_script(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_mark(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_info(int argc, char **argv);
int cmd_check(int argc, char **argv);

#endif /* PFM_COMMANDS_H */
