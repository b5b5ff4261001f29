"""The offline judges' rules, an axis to a module. They read English."""
