package dev.muster.api.spi;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Loads real jars, whose classes are not on the test's class path. */
class PluginsTest {
  private static final String SOURCE =
      """
      package site;
      import dev.muster.api.spi.*;
      import java.util.*;
      public class Site {
        public static void main(String[] args) {
          System.out.print(Plugins.load().create(Policy.class, "mine", Map.of("word", args[0])));
        }
        record Mine(String name, String word, Optional<Address> address) implements Policy {
          public double rank(QueuedJob job) { return 0; }
        }
        public static class Good implements Plugin<Policy> {
          public String name() { return "mine"; }
          public Class<Policy> type() { return Policy.class; }
          public Set<String> settingKeys() { return Set.of("word", "size"); }
          public Policy create(PluginContext context) throws Exception {
            String word = context.requiredSetting("word");
            return switch (word) {
              case "throw" -> throw new java.io.IOException("no disk");
              case "null" -> null;
              case "misread" -> new Mine(name(), context.requiredSetting("colour"), null);
              case "misname" -> new Mine("other", word, null);
              default -> new Mine(name(), word, context.address());
            };
          }
        }
        public static class Twin extends Good {}
        public static class Loud extends Good { public String name() { return "LOUD"; } }
        public static class Throwing extends Good {
          public Throwing() { throw new IllegalStateException("no licence"); }
        }
        public static class Library extends Good {}
        public static class Needy extends Library { public String name() { return "needy"; } }
      }
      """;
  private static final String MODULE =
      "module site { requires dev.muster.api; provides dev.muster.api.spi.Plugin with site.Site.Good; }";

  @TempDir private static Path classes;
  @TempDir private Path jars;
  @TempDir private Path scratch;

  @BeforeAll
  static void compile(@TempDir Path sources) throws Exception {
    tool(
        "javac",
        "-proc:none",
        "-p",
        modules(),
        "-d",
        "" + classes,
        "" + Files.writeString(sources.resolve("Site.java"), SOURCE),
        "" + Files.writeString(sources.resolve("module-info.java"), MODULE));
  }

  @Test
  void aPluginIsMadeByNameWithItsSettings() throws IOException {
    jar("site.jar", "Good");
    Files.writeString(jars.resolve("README"), "not a jar");
    Plugins plugins = Plugins.load(jars);

    assertThat(plugins.names(Policy.class)).containsExactly("mine");
    assertThat(plugins.names(Hook.class)).isEmpty();
    assertThat(plugins.create(Policy.class, "Mine", Map.of("WORD", "Hi"), Address.node("n1")))
        .hasToString("Mine[name=mine, word=Hi, address=Optional[n1]]");
  }

  @Test
  void itIsFoundOnTheClassPathAndOnceIfTheDirectoryHasItToo() throws IOException {
    URL[] path = {jar("site.jar", "Good").toUri().toURL()};
    Thread thread = Thread.currentThread();
    ClassLoader own = thread.getContextClassLoader();
    assertThat(Plugins.load().names(Policy.class)).isEmpty();
    try (URLClassLoader host = new URLClassLoader(path, own)) {
      thread.setContextClassLoader(host);
      assertThat(Plugins.load().names(Policy.class)).containsExactly("mine");
      assertThat(Plugins.load(jars).names(Policy.class)).containsExactly("mine");
    } finally {
      thread.setContextClassLoader(own);
    }
  }

  @Test
  void aModuleIsFoundOnTheModulePathButRefusedInADirectory() throws Exception {
    Path jar = jars.resolve("site.jar");
    tool("jar", "cf", "" + jar, "-C", "" + classes, ".");
    String java = System.getProperty("java.home") + "/bin/java";
    Process host =
        new ProcessBuilder(java, "-p", modules() + ":" + jar, "-m", "site/site.Site", "hi")
            .redirectErrorStream(true)
            .start();

    assertThat(new String(host.getInputStream().readAllBytes(), UTF_8))
        .endsWith("Mine[name=mine, word=hi, address=Optional.empty]");
    assertRefused("site.jar is not loaded as a module", "META-INF/services/");
  }

  @Test
  void aWrongNameOrKeyListsTheRightOnes() throws IOException {
    jar("site.jar", "Good", "Needy");
    Plugins plugins = Plugins.load(jars);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> plugins.create(Policy.class, "yours", Map.of()))
        .withMessage("there is no Policy plugin named yours, only mine, needy");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> plugins.create(Hook.class, "mine", Map.of()))
        .withMessage("there is no Hook plugin named mine, nor any other; that one is for Policy");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> plugins.check(Policy.class, "mine", Map.of("wrod", "")))
        .withMessage("plugin mine has no setting wrod, only size, word");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> plugins.create(Policy.class, "mine", Map.of()))
        .withMessage("plugin mine: the setting word is missing");
  }

  @ParameterizedTest
  @CsvSource({
    "throw, no disk",
    "null, returned null",
    "misread, it reads colour",
    "misname, not other"
  })
  void aPluginThatFailsIsNamed(String word, String cause) throws IOException {
    jar("site.jar", "Good");
    Plugins plugins = Plugins.load(jars);

    assertThatIllegalStateException()
        .isThrownBy(() -> plugins.create(Policy.class, "mine", Map.of("word", word)))
        .withMessageContainingAll("plugin mine", "site.jar", cause);
  }

  @ParameterizedTest
  @ValueSource(strings = {"Twin", "Good"})
  void twoPluginsOrTwoVersionsWithOneNameAreRefused(String second) throws IOException {
    jar("site-1.jar", "Good");
    jar("site-2.jar", second);

    assertRefused("two plugins named mine", "site-1.jar", "site-2.jar");
  }

  @ParameterizedTest
  @CsvSource({"Missing, site.Site$Missing not found", "Throwing, no licence", "Loud, lower-case"})
  void aJarThatFailsToLoadIsNamed(String plugin, String cause) throws IOException {
    jar("a.jar", "Good");
    jar("b.jar", plugin);

    assertRefused("b.jar cannot be loaded", cause);
  }

  @Test
  void aPluginFindsItsLibrariesBesideIt() throws IOException {
    jarOf("site.jar", List.of("Needy"), "site/Site$Needy.class");
    assertRefused("site.jar cannot be loaded", "Site$Library");

    jarOf("the-library.jar", List.of(), "site");
    assertThat(Plugins.load(jars).names(Policy.class)).containsExactly("needy");
  }

  @Test
  void aDamagedJarOrAMissingDirectoryIsNamed() throws IOException {
    Path damaged = Files.writeString(jars.resolve("half.jar"), "PK");

    assertRefused("half.jar cannot be read as a jar");
    assertThatThrownBy(() -> Plugins.load(damaged))
        .hasMessageEndingWith("half.jar is not a directory");
    assertThatThrownBy(() -> Plugins.load(jars.resolve("x")))
        .hasMessageEndingWith("x does not exist");
  }

  private void assertRefused(String... words) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Plugins.load(jars))
        .withMessageContainingAll(words);
  }

  private Path jar(String name, String... plugins) throws IOException {
    return jarOf(name, List.of(plugins), "site");
  }

  private Path jarOf(String name, List<String> plugins, String content) throws IOException {
    Files.write(
        Files.createDirectories(scratch.resolve("META-INF/services"))
            .resolve(Plugin.class.getName()),
        plugins.stream().map("site.Site$"::concat).toList());
    Path jar = jars.resolve(name);
    tool("jar", "cf", "" + jar, "-C", "" + classes, content, "-C", "" + scratch, ".");
    return jar;
  }

  private static String modules() throws Exception {
    return placeOf(Plugin.class) + ":" + placeOf(Nullable.class);
  }

  private static Path placeOf(Class<?> type) throws Exception {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
  }

  private static void tool(String name, String... arguments) {
    assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, arguments))
        .isZero();
  }
}
