/*
 * The subcommands. Each is given the words after its name, ending in NULL. It returns its exit
 * status, or a negative value with `error` set, which main() prints before it exits with 2.
 */
#pragma once

#include "base/error.h"

typedef int command_function(char **args, struct error *error);

command_function command_show, command_profiles;
command_function command_doctor;
command_function command_classify, command_level, command_declassify;
command_function command_drill;
command_function command_runs;
command_function command_log;
command_function command_why;
command_function command_allow;
command_function command_diff;
command_function command_apply;
command_function command_discard;
command_function command_clean;
