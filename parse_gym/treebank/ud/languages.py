"""The languages of Universal Dependencies, with the codes that their files' names start with."""

_LANGUAGES = """
Abaza=abq Abkhaz=ab Afrikaans=af Akkadian=akk Akuntsu=aqz Albanian=sq Alemannic=gsw Amharic=am Ancient_Greek=grc
Ancient_Hebrew=hbo Apurina=apu Arabic=ar Armenian=hy Assamese=as Assyrian=aii Azerbaijani=az Bambara=bm Basque=eu
Bavarian=bar Beja=bej Belarusian=be Bengali=bn Bhojpuri=bho Bokota=sab Bororo=bor Brahui=brh Breton=br Bulgarian=bg
Buryat=bxr Cantonese=yue Cappadocian=cpg Catalan=ca Cebuano=ceb Central_Kurdish=ckb Chinese=zh Chintang=ctn Chukchi=ckt
Classical_Armenian=xcl Classical_Chinese=lzh Coptic=cop Croatian=hr Czech=cs Danish=da Dutch=nl Egyptian=egy English=en
Erzya=myv Esperanto=eo Estonian=et Faroese=fo Finnish=fi French=fr Frisian_Dutch=qfn Galician=gl Georgian=ka German=de
Gheg=aln Gorontalo=gor Gothic=got Greek=el Guajajara=gub Guarani=gn Gujarati=gu Gwichin=gwi Haitian_Creole=ht Hausa=ha
Hebrew=he Highland_Puebla_Nahuatl=azz Hindi=hi Hindi_English=qhe Hittite=hit Hungarian=hu Icelandic=is Ika=arh
Indonesian=id Irish=ga Italian=it Japanese=ja Javanese=jv Kaapor=urb Kadiweu=kbc Kangri=xnr Karelian=krl Karo=arr
Kazakh=kk Khoekhoe=naq Khunsari=kfm Kiche=quc Komi_Permyak=koi Komi_Zyrian=kpv Korean=ko Kurmanji=kmr Kyrgyz=ky
Latgalian=ltg Latin=la Latvian=lv Ligurian=lij Lithuanian=lt Livvi=olo Low_Saxon=nds Luxembourgish=lb Macedonian=mk
Madi=jaa Maghrebi_Arabic_French=qaf Makurap=mpu Malayalam=ml Maltese=mt Manx=gv Marathi=mr Mbya_Guarani=gun
Middle_Armenian=axm Middle_French=frm Moksha=mdf Munduruku=myu Naga=nmf Naija=pcm Nayini=nyq Neapolitan=nap Nenets=yrk
Nepali=ne Nheengatu=yrl North_Sami=sme Northern_Kurdish=kmr Northwest_Gbaya=gya Norwegian=no Occitan=oc Odia=or
Old_Church_Slavonic=cu Old_East_Slavic=orv Old_English=ang Old_French=fro Old_Georgian=oge Old_Irish=sga Old_Occitan=pro
Old_Russian=orv Old_Turkish=otk Ottoman_Turkish=ota Pashto=ps Paumari=pad Persian=fa Pesh=pay Phrygian=xpg Polish=pl
Pomak=qpm Portuguese=pt Punjabi=pa Romanian=ro Russian=ru Ruuli=ruc Sanskrit=sa Scottish_Gaelic=gd Serbian=sr
Shanghainese=wuu Sicilian=scn Sindhi=sd Sinhala=si Skolt_Sami=sms Slovak=sk Slovenian=sl Soi=soj
South_Levantine_Arabic=ajp Southern_Kurdish=sdh Spanish=es Spanish_Sign_Language=ssp Swedish=sv
Swedish_Sign_Language=swl Swiss_German=gsw Tagalog=tl Tamil=ta Tatar=tt Teko=eme Telugu=te Telugu_English=qte Thai=th
Tswana=tn Tupinamba=tpn Turkish=tr Turkish_English=qti Turkish_German=qtd Ukrainian=uk Umbrian=xum Upper_Sorbian=hsb
Urdu=ur Uyghur=ug Uzbek=uz Veps=vep Vietnamese=vi Warlpiri=wbp Welsh=cy Western_Armenian=hyw
Western_Sierra_Puebla_Nahuatl=nhi Wolof=wo Xavante=xav Xibe=sjo Yakut=sah Yiddish=yi Yoruba=yo Yupik=ess Zaar=say
Zazaki=zza
"""
LANGUAGE_CODES = dict(entry.split("=") for entry in _LANGUAGES.split())
