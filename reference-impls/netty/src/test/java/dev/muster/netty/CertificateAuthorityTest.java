package dev.muster.netty;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Address.Role;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CertificateAuthorityTest extends NetworkTestBase {
  private static String mode(Path path) throws IOException {
    return PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
  }

  private Path saved(Credentials credentials) throws IOException {
    Path file = Files.createTempDirectory(dir, "keys").resolve("new/own.pem");
    credentials.save(file);
    return file;
  }

  @Test
  void filesAndDirectoriesArePrivate() throws Exception {
    Path file = saved(authority.issueNode("n1"));
    assertThat(List.of(mode(file), mode(dir.resolve("authority/authority.pem"))))
        .containsOnly("rw-------");
    assertThat(List.of(mode(file.getParent()), mode(dir.resolve("authority"))))
        .containsOnly("rwx------");
  }

  @ParameterizedTest
  @ValueSource(strings = {"rw-r-----", "rw----r--", "rw-----w-"})
  void aKeyThatIsOpenToOthersIsRefused(String mode) throws Exception {
    Path file = saved(authority.issueNode("n1"));
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString(mode));
    assertThatThrownBy(() -> Credentials.load(file))
        .hasMessageContainingAll(file.toString(), mode, "chmod it to 600");
    Files.setPosixFilePermissions(
        dir.resolve("authority/authority.pem"), PosixFilePermissions.fromString(mode));
    assertThatThrownBy(() -> CertificateAuthority.open(dir.resolve("authority")))
        .hasMessageContaining("chmod it to 600");
  }

  @Test
  void anAuthorityIsNeverOverwritten() throws Exception {
    Path file = dir.resolve("authority/authority.pem");
    String before = Files.readString(file);
    assertThatThrownBy(() -> CertificateAuthority.create(file.getParent()))
        .isInstanceOf(FileAlreadyExistsException.class);
    assertThatThrownBy(() -> authority.issueController().save(file))
        .isInstanceOf(FileAlreadyExistsException.class);
    assertThat(file).hasContent(before);
  }

  @Test
  void aReopenedAuthorityAndAFileFromAnotherEditorStillWork() throws Exception {
    startController();
    Path file = saved(CertificateAuthority.open(dir.resolve("authority")).issueUser("ann"));
    Files.writeString(file, "\uFEFF" + Files.readString(file).replace("\n", " \r\n\r\n"));
    open(dialling(Credentials.load(file))).talkTo(controller);
  }

  @Test
  void everyLegalNameComesBackWithItsOwnRole() throws Exception {
    startController();
    for (String name :
        List.of(
            "x,OU=administrator+CN=root",
            "muster:controller:controller",
            "~0041 $1\\",
            "#0c01\n-----BEGIN CERTIFICATE-----",
            "Zoë\uD83D\uDE00\uDC80",
            "名".repeat(256))) {
      Credentials loaded = Credentials.load(saved(authority.issueUser(name)));
      assertThat(loaded.role()).isEqualTo(Role.USER);
      assertThat(loaded.name()).isEqualTo(name);
      closeLater(RawPeer.greeted(loaded, controller, 5));
      assertThat(End.next(controller.reachable)).isEqualTo(Address.user(name, 5));
    }
  }

  @Test
  void illegalNamesAreRefused() {
    assertThatThrownBy(() -> authority.issueNode("a b")).hasMessageContaining("has a space");
    assertThatThrownBy(() -> authority.issueUser("")).hasMessageContaining("empty");
    assertThatThrownBy(() -> authority.issueAdministrator("a".repeat(257)))
        .hasMessageContaining("the limit is 256");
  }

  @Test
  void expiryIsStatedAndNeverAfterTheAuthoritys() throws Exception {
    Credentials usual = authority.issueNode("n1");
    assertThat(usual.expiry())
        .isCloseTo(Instant.now().plus(Duration.ofDays(730)), within(1, ChronoUnit.HOURS));
    assertThat(Files.readAllLines(saved(usual)).get(0))
        .isEqualTo("Muster credentials of node n1, valid until " + usual.expiry());
    assertThat(authority.withValidity(ChronoUnit.FOREVER.getDuration()).issueController().expiry())
        .isEqualTo(authority.expiry());
  }

  @Test
  void aFileThatIsNotWhatItShouldBeIsNamed() throws Exception {
    assertThatThrownBy(() -> CertificateAuthority.open(dir))
        .hasMessageContainingAll("authority.pem", "no such key file");
    assertThatThrownBy(() -> Credentials.load(dir.resolve("authority/authority.pem")))
        .hasMessageContaining("does not hold credentials");
    authority.issueController().save(dir.resolve("authority.pem"));
    assertThatThrownBy(() -> CertificateAuthority.open(dir))
        .hasMessageContaining("does not hold a certificate authority");

    Credentials ann = authority.issueUser("ann");
    KeyFile mixed = new KeyFile(authority.issueUser("bob").keys().key(), ann.keys().chain());
    assertThatThrownBy(() -> Credentials.load(saved(new Credentials(ann.identity(), mixed))))
        .hasMessageContaining("its key does not belong to its certificate");

    Path file = saved(ann);
    String whole = Files.readString(file);
    for (int length = 0; length < whole.length() - 1; length += 97) {
      Files.writeString(file, whole.substring(0, length));
      assertThatThrownBy(() -> Credentials.load(file))
          .isInstanceOf(IOException.class)
          .hasMessageContaining(file.toString());
    }
  }
}
