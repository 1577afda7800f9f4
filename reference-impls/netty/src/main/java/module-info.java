/** A TCP transport with mutual TLS, and its certificate authority. */
@org.jspecify.annotations.NullMarked
module dev.muster.netty {
  requires transitive dev.muster.api;
  requires io.netty.buffer;
  requires io.netty.codec;
  requires io.netty.common;
  requires io.netty.handler;
  requires io.netty.transport;
  requires org.bouncycastle.pkix;
  requires org.bouncycastle.provider;
  requires org.slf4j;

  exports dev.muster.netty;
}
