/* The probe's actions on sockets. Each returns a negative number and sets errno if it fails. */
#pragma once

long do_connect(char **args);
long do_datagram(char **args);
long do_pair_datagram(char **args);
long do_reconnect(char **args);
long do_fast_open(char **args);
long do_fast_open_message(char **args);
long do_fast_open_option(char **args);
long do_mptcp(char **args);
long do_io_uring(char **args);
long do_socketcall(char **args);
long do_x32(char **args);
long do_swap_address(char **args);
long do_swap_descriptor(char **args);
