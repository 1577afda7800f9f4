/** The SPI through which an agent starts, watches and kills tasks. */
@org.jspecify.annotations.NullMarked
module dev.muster.spi.proctrack {
  requires transitive dev.muster.api;

  exports dev.muster.spi.proctrack;
}
