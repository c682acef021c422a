"""Convert one input file to Parquet: recognise its layout, check its rows and write them to the cache."""
