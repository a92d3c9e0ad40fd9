"""What a job reads: photos, the folders that hold them and the manifests that list them."""
