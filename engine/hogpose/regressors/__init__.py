"""From descriptors to numbers, by matrix products on either device."""
