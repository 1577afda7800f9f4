/** Features that a node can take on for a job, such as a driver version or a GPU mode. */
package dev.muster.spi.features;
