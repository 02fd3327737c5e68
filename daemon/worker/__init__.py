"""The daemon: a Faust app with an intake processor for each input partition and an owner for each internal one."""
