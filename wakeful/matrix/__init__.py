"""Released migrations of tables that have moved to `wakeful.bridges`, where the bridge is."""
