# Only arj itself: no self-extractors, no help archive. The plain compiler makes its messages.
MESSAGES := linux-gnu/en/rs
PLAIN := CC=cc CFLAGS='-w -std=gnu89'
PARTS := $(MESSAGES)/fmsg_arj $(MESSAGES)/imsg_arj $(MESSAGES)/nmsg_arj filemode integr file_reg \
  decode encode arj enc_gwy fardata arj_user arj_arcv arj_file crc32 misc debug arj_proc environ \
  ea_mgr uxspec ext_hdr arjtypes exe_sear chk_fmsg filelist arjsec_h arjsec_l garble scrnio ansi \
  crc16tab recovery gost gost40 gost_t externs
DEFINES := -DSFL=4 -D_UNIX -DLOCALE=LANG_en -DLOCALE_DESC='"en"' -DPKGLIBDIR='"/nonexistent"'

# The edit has arj open the named file: it would add ".arj" to a name with no dot.
arj:
	sed -i "s/else if(strchr(name+entry, '\.')==NULL)/else if(0)/" arj.c
	cd gnu && autoreconf -fi && cp /usr/share/misc/config.guess /usr/share/misc/config.sub .
	cd gnu && $(PLAIN) ./configure
	$(PLAIN) make prepare
	$(PLAIN) make msg-headers
	$(CC) -std=gnu89 -w $(DEFINES) -Ilinux-gnu -I$(MESSAGES) -I. $(PARTS:=.c) -ldl -o $@
