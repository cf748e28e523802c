"""`wakeful chat`."""
