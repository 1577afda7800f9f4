package dev.muster.netty;

import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManagerFactory;

/** TLS 1.3 in which both ends show a certificate, and only the cluster's authority is trusted. */
final class Tls {
  private static final long CLOSE_FLUSH_MILLIS = 1000;

  private Tls() {}

  static SSLContext context(Credentials credentials) {
    KeyFile keys = credentials.keys();
    try {
      // JKS, because PKCS12 would spend thousands of hash rounds on a store that is never written.
      char[] password = new char[0];
      KeyStore own = KeyStore.getInstance("JKS");
      own.load(null, null);
      own.setKeyEntry("own", keys.key(), password, new Certificate[] {keys.certificate()});
      KeyManagerFactory keyManagers = KeyManagerFactory.getInstance("SunX509");
      keyManagers.init(own, password);

      KeyStore trusted = KeyStore.getInstance("JKS");
      trusted.load(null, null);
      trusted.setCertificateEntry("authority", keys.chain().get(1));
      TrustManagerFactory trustManagers = TrustManagerFactory.getInstance("PKIX");
      trustManagers.init(trusted);

      SSLContext context = SSLContext.getInstance("TLSv1.3");
      context.init(keyManagers.getKeyManagers(), trustManagers.getTrustManagers(), null);
      context.getServerSessionContext().setSessionCacheSize(1); // No dialler resumes a session.
      return context;
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException("cannot set up TLS 1.3 with " + credentials, e);
    }
  }

  static SslHandler handler(SSLContext context, boolean dialling) {
    SSLEngine engine = context.createSSLEngine();
    engine.setUseClientMode(dialling);
    engine.setEnabledProtocols(new String[] {"TLSv1.3"});
    engine.setNeedClientAuth(true);
    SslHandler handler = new SslHandler(engine);
    handler.setHandshakeTimeoutMillis(0); // Handshake's deadline covers this and the preamble.
    handler.setCloseNotifyFlushTimeoutMillis(CLOSE_FLUSH_MILLIS);
    return handler;
  }
}
