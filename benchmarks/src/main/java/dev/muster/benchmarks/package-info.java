/** Measures fanout and step completion over trees, beside a flat baseline. */
package dev.muster.benchmarks;
