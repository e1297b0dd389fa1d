"""What is made from a range image: filtered clouds, normals and pictures."""
