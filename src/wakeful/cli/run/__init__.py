"""`wakeful run`."""
