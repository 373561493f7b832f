"""The robot's services, one to a module. Nothing else in the bridge calls NAOqi."""
