/* The probe's actions on sockets. Each returns a negative number and sets errno if it fails. */
#pragma once

long do_connect(char **args);
long do_datagram(char **args);
