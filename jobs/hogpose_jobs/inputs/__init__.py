"""What a job reads: photos, the folders and files that hold them, and the manifests that list them."""
