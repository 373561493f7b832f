"""Our own routes, a module to a resource."""
