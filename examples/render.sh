#!/bin/sh
# Stands in for real work in FirstCluster.
echo "rendering"
