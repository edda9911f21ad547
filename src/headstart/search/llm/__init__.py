"""Design by a language model (KBG, section 7.6 and appendix A.8)."""
