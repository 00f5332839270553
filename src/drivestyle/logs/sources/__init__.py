"""Finding logs on disks, in archives and in remote stores, and opening them."""
