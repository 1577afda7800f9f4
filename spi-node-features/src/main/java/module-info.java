/** The SPI through which a node's features are read and changed. */
@org.jspecify.annotations.NullMarked
module dev.muster.spi.features {
  requires transitive dev.muster.api;

  exports dev.muster.spi.features;
}
