/** Task input and output: chunks with offsets, acknowledgements and credit, on the bulk lane. */
package dev.muster.core.shared.stream;
