package dev.muster.netty;

import dev.muster.api.Revocation;
import dev.muster.api.spi.Address;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.time.Instant;

/**
 * What one end needs to prove who it is and to recognise the others: its private key, its
 * certificate, and its {@link CertificateAuthority}'s certificate. Immutable.
 */
public final class Credentials {
  private final Identity identity;
  private final KeyFile keys;

  Credentials(Identity identity, KeyFile keys) {
    this.identity = identity;
    this.keys = keys;
  }

  /**
   * Reads what {@link #save} wrote.
   *
   * @throws IOException also if the file is damaged, or open to anyone but its owner
   */
  public static Credentials load(Path file) throws IOException {
    KeyFile keys = KeyFile.read(file);
    if (keys.chain().size() != 2) {
      throw new IOException(
          file + " does not hold credentials: those have a certificate and their authority's");
    }
    try {
      keys.certificate().verify(keys.chain().get(1).getPublicKey());
      return new Credentials(Identity.of(keys.certificate()), keys);
    } catch (GeneralSecurityException e) {
      throw new IOException(file + " does not hold usable credentials: " + e.getMessage(), e);
    }
  }

  /**
   * Writes one new PEM file with mode 0600. Missing directories are made with mode 0700.
   *
   * @throws java.nio.file.FileAlreadyExistsException if the file exists
   */
  public void save(Path file) throws IOException {
    keys.create(file, "Muster credentials of " + identity);
  }

  /** The certificate of the authority that issued them, which is the same for a whole cluster. */
  public X509Certificate authority() {
    return keys.chain().get(1);
  }

  /** The role that the certificate grants. */
  public Address.Role role() {
    return identity.role();
  }

  /** The node's or the person's name. */
  public String name() {
    return identity.name();
  }

  /** When peers stop accepting them, on open connections too. */
  public Instant expiry() {
    return keys.expiry();
  }

  /** Whether less than 60 days are left of them, and less than a quarter of their whole time. */
  public boolean expiresSoon() {
    return Validity.of(keys.certificate()).endsSoon(Instant.now());
  }

  /**
   * What voids these credentials and their holder's earlier ones, for {@link
   * dev.muster.api.Scheduler#revoke}.
   *
   * @throws IllegalStateException if they are a controller's
   */
  public Revocation revocation() {
    Instant issued = Validity.of(keys.certificate()).issued();
    return switch (role()) {
      case NODE -> Revocation.ofNode(name(), issued);
      case USER, ADMINISTRATOR -> Revocation.ofPerson(name(), issued);
      case CONTROLLER ->
          throw new IllegalStateException(
              "a controller's key cannot be revoked, since others learn of revocations from the"
                  + " controller: make a new authority and replace every key");
    };
  }

  Identity identity() {
    return identity;
  }

  KeyFile keys() {
    return keys;
  }

  @Override
  public String toString() {
    return "Credentials[" + identity + ", until " + expiry() + "]";
  }
}
