package dev.muster.netty;

import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.UUID;
import javax.security.auth.x500.X500Principal;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** Makes P-256 keys and their X.509 certificates. */
final class Certificates {
  private static final int MAX_COMMON_NAME = 64;
  private static final SecureRandom RANDOM = new SecureRandom();

  private Certificates() {}

  static KeyFile authority(Instant expiry) {
    try {
      KeyPair pair = newKeys();
      X500Principal name = new X500Principal("CN=Authority " + UUID.randomUUID() + ",O=Muster");
      X509v3CertificateBuilder draft =
          draft(name, name, pair.getPublic(), Instant.now(), expiry)
              .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
              .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign));
      return new KeyFile(pair.getPrivate(), List.of(sign(draft, pair.getPrivate())));
    } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
      throw new IllegalStateException("cannot make a certificate authority", e);
    }
  }

  static KeyFile member(KeyFile authority, Identity identity, Validity validity) {
    try {
      KeyPair pair = newKeys();
      X509Certificate issuer = authority.certificate();
      X509v3CertificateBuilder draft =
          draft(
                  issuer.getSubjectX500Principal(),
                  subject(identity),
                  pair.getPublic(),
                  validity.issued(),
                  validity.expiry())
              .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
              .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
              .addExtension(Extension.extendedKeyUsage, false, purposes(identity))
              .addExtension(
                  Extension.authorityKeyIdentifier,
                  false,
                  new JcaX509ExtensionUtils().createAuthorityKeyIdentifier(issuer.getPublicKey()))
              .addExtension(
                  Extension.subjectAlternativeName,
                  false,
                  new GeneralNames(
                      new GeneralName(GeneralName.uniformResourceIdentifier, identity.uri())));
      return new KeyFile(pair.getPrivate(), List.of(sign(draft, authority.key()), issuer));
    } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
      throw new IllegalStateException("cannot make a certificate for " + identity, e);
    }
  }

  /** For people who look at the certificate. Nothing is decided by it. */
  private static X500Principal subject(Identity identity) {
    String name = identity.escapedName();
    String shown = name.substring(0, Math.min(name.length(), MAX_COMMON_NAME));
    return new X500Principal("CN=" + shown + ",OU=" + identity.roleName() + ",O=Muster");
  }

  private static ExtendedKeyUsage purposes(Identity identity) {
    List<KeyPurposeId> purposes = new ArrayList<>();
    if (identity.listens()) {
      purposes.add(KeyPurposeId.id_kp_serverAuth);
    }
    if (identity.dials()) {
      purposes.add(KeyPurposeId.id_kp_clientAuth);
    }
    return new ExtendedKeyUsage(purposes.toArray(KeyPurposeId[]::new));
  }

  private static KeyPair newKeys() throws GeneralSecurityException {
    KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
    generator.initialize(new ECGenParameterSpec("secp256r1"), RANDOM);
    return generator.generateKeyPair();
  }

  private static X509v3CertificateBuilder draft(
      X500Principal issuer, X500Principal subject, PublicKey key, Instant issued, Instant expiry)
      throws GeneralSecurityException, IOException {
    return new JcaX509v3CertificateBuilder(
            issuer,
            new BigInteger(127, RANDOM).setBit(127),
            Date.from(issued.minus(Validity.BACKDATING)),
            Date.from(expiry),
            subject,
            key)
        .addExtension(
            Extension.subjectKeyIdentifier,
            false,
            new JcaX509ExtensionUtils().createSubjectKeyIdentifier(key));
  }

  private static X509Certificate sign(X509v3CertificateBuilder draft, PrivateKey key)
      throws GeneralSecurityException, IOException, OperatorCreationException {
    return KeyFile.certificate(
        draft.build(new JcaContentSignerBuilder(KeyFile.SIGNATURE).build(key)).getEncoded());
  }
}
