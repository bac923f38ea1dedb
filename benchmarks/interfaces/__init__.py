"""Every search, family, criterion and assessment, through every interface and beside its fastest peer."""
