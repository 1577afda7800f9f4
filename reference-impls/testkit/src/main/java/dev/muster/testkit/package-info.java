/** A JUnit contract test for each SPI, which a plugin's author extends with one factory method. */
package dev.muster.testkit;
