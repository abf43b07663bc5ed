# The made-up network of a test file. No route leads anywhere else.

# The host, where weir runs.
export HOST_IP=203.0.113.1 HOST_IP6=2001:db8::1
export HOST_PRIVATE_IP=10.99.0.1 HOST_LINK_LOCAL_IP=169.254.77.1

# The internet: a second host, on the same wire.
export PUBLIC_IP=203.0.113.10 PUBLIC_IP2=203.0.113.11 PUBLIC_IP6=2001:db8::10
export PRIVATE_IP=10.99.0.10 RESOLVER_IP=10.99.0.53 LINK_LOCAL_IP=169.254.77.10

# These drop every packet.
export SILENT_IP=203.0.113.99 SILENT_IP6=2001:db8::99
