"""Only the migrations of tables that `wakeful.bridges` has taken over. The bridge is in there."""
