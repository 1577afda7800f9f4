/** Each class is a whole program, to be run from the {@code examples} directory. */
package dev.muster.examples;
