"""Apache Hadoop YARN."""
