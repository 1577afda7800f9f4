package dev.muster.cli;

import dev.muster.api.spi.Address.Role;
import dev.muster.netty.CertificateAuthority;
import dev.muster.netty.Credentials;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;

/** Issues keys that have a month left of two years, which the public API cannot do. */
final class OldKeys {
  private OldKeys() {}

  static void save(TestCluster issuer, Role role, String name, Path file) throws Exception {
    Instant now = Instant.now();
    Object identity = make("Identity", role, name);
    Object validity =
        make("Validity", now.minus(Duration.ofDays(700)), now.plus(Duration.ofDays(30)));
    Method issue =
        CertificateAuthority.class.getDeclaredMethod(
            "issue", identity.getClass(), validity.getClass());
    issue.setAccessible(true);
    CertificateAuthority authority = CertificateAuthority.open(issuer.root().resolve("authority"));
    ((Credentials) issue.invoke(authority, identity, validity)).save(file);
  }

  private static Object make(String record, Object... components) throws Exception {
    Constructor<?> constructor =
        Class.forName("dev.muster.netty." + record).getDeclaredConstructors()[0];
    constructor.setAccessible(true);
    return constructor.newInstance(components);
  }
}
