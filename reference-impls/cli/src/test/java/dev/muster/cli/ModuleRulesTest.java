package dev.muster.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

/** The rules between modules. They are checked here because the command sees all of them. */
class ModuleRulesTest {
  private static final JavaClasses MUSTER =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("dev.muster");

  @Test
  void modulesDependOnlyDownwards() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .layer("api")
        .definedBy("dev.muster.api..")
        .layer("spi")
        .definedBy("dev.muster.spi..")
        .layer("core")
        .definedBy("dev.muster.core..")
        .layer("process")
        .definedBy("dev.muster.process..")
        .layer("local")
        .definedBy("dev.muster.local..")
        .layer("slurm")
        .definedBy("dev.muster.slurm..")
        .layer("sim")
        .definedBy("dev.muster.sim..")
        .whereLayer("api")
        .mayNotAccessAnyLayer()
        .whereLayer("spi")
        .mayOnlyAccessLayers("api")
        .whereLayer("slurm")
        .mayOnlyAccessLayers("api")
        .whereLayer("core")
        .mayOnlyAccessLayers("api", "spi")
        .whereLayer("process")
        .mayOnlyAccessLayers("api", "spi")
        .whereLayer("local")
        .mayOnlyAccessLayers("api", "spi", "core", "process")
        .whereLayer("sim")
        .mayOnlyAccessLayers("api", "spi", "core")
        .check(MUSTER);
  }

  @Test
  void referenceImplementationsUseOnlyWhatAUserCould() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.muster.core..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("dev.muster.core.*..")
        .check(MUSTER);
  }

  @Test
  void nothingUsesJavaSerialization() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .haveNameMatching("java\\.io\\.Object(In|Out)putStream")
        .check(MUSTER);
  }
}
